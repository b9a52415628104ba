import pickle

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

import classwise as cw

NAMES = ["O", "PER", "LOC"]
RNG = np.random.default_rng(0)
# As many tokens as classes, so that the shape alone does not tell the axes apart.
LOGITS = RNG.normal(size=(40, 3, 3)).astype(np.float32)
TAGS = np.where(RNG.random((40, 3)) < 0.2, -100, RNG.integers(3, size=(40, 3)))


def expected(tags, logits):
    tags, logits = tags[tags != -100], logits[tags != -100].astype(float)
    return {
        "macro_f1": metrics.f1_score(tags, logits.argmax(-1), average="macro", zero_division=0),
        "recall__PER": (logits[tags == 1].argmax(-1) == 1).mean(),
        "log_loss": metrics.log_loss(tags, softmax(logits, axis=-1)),
    }


def assert_holds(found, figures, prefix=""):
    assert {key: found[prefix + key] for key in figures} == pytest.approx(figures)


@pytest.mark.parametrize(
    "names", [NAMES, dict(enumerate(NAMES)), {"2": "LOC", "0": "O", "1": "PER"}]
)
@pytest.mark.parametrize("outputs", [LOGITS, (LOGITS, (LOGITS[:, 0], LOGITS))])
def test_tokens_with_padding(names, outputs):
    compute = pickle.loads(pickle.dumps(cw.compute_metrics(names)))
    compute((-LOGITS, TAGS))
    found = compute((outputs, TAGS))
    assert_holds(found, expected(TAGS, LOGITS))
    assert {type(value) for value in found.values()} == {float}


@pytest.mark.parametrize("dtype", [int, float])
@pytest.mark.parametrize("part", [np.s_[:], np.s_[:, 0]])
def test_predictions_that_are_already_chosen(dtype, part):
    ids = np.where(TAGS == -100, -100, LOGITS.argmax(-1)).astype(dtype)
    found = cw.compute_metrics(NAMES)((ids[part], TAGS[part]))
    assert found["macro_f1"] == pytest.approx(expected(TAGS[part], LOGITS[part])["macro_f1"])
    assert "log_loss" not in found


@pytest.mark.parametrize("shape", [(4,), (4, 1)])
def test_one_logit_for_two_classes(shape):
    logits, labels = np.array([-1.5, 0.3, 2.0, -0.2]), np.array([0, 1, 1, 1])
    found = cw.compute_metrics(["no", "yes"])((logits.reshape(shape), labels))
    assert_holds(found, {"recall__yes": 2 / 3, "log_loss": metrics.log_loss(labels, expit(logits))})


def test_options_and_names_that_look_like_ids():
    compute = cw.compute_metrics(["2", "0", "3+"], metrics="macro_recall", leave_out="2")
    assert compute((np.array([0, 1, 0, 2]), np.array([0, 1, 1, 2]))) == {"macro_recall": 0.75}
    compute = cw.compute_metrics(NAMES, metrics="accuracy", rename={"LOC": "PER"}, ignore="O")
    assert compute((np.array([1, 2, 0, 1]), np.array([0, 1, 1, 2]))) == {"accuracy": 2 / 3}


def test_refusals():
    with pytest.raises(cw.InputError, match="Did you mean"):
        cw.compute_metrics(metrics="macro_f")
    with pytest.raises(cw.InputError, match="id2label"):
        cw.compute_metrics({"O": 0, "PER": 1})
    with pytest.raises(cw.InputError, match="2 classes"):
        cw.compute_metrics(NAMES[:2])((LOGITS, np.minimum(TAGS, 1)))


@pytest.mark.parametrize("task", ["Sequence", "Token"])
@pytest.mark.parametrize(
    "settings", [{}, {"batch_eval_metrics": True}, {"eval_do_concat_batches": False}]
)
def test_a_real_trainer(task, settings, tmp_path):
    transformers = pytest.importorskip("transformers")
    pytest.importorskip("accelerate")
    import torch

    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.BertConfig(
        vocab_size=30,
        num_hidden_layers=1,
        id2label=dict(enumerate(NAMES)),
        initializer_range=1.0,
        output_hidden_states=True,
        **sizes,
    )
    model = getattr(transformers, f"BertFor{task}Classification")(config).eval()
    tokens, tags = torch.randint(30, (40, 3)), TAGS if task == "Token" else TAGS[:, 0]
    trainer = transformers.Trainer(
        model,
        transformers.TrainingArguments(tmp_path, use_cpu=True, report_to="none", **settings),
        eval_dataset=[
            {"input_ids": x, "labels": torch.tensor(y)} for x, y in zip(tokens, tags, strict=True)
        ],
        compute_metrics=cw.compute_metrics(config.id2label),
    )
    figures = expected(tags, model(tokens).logits.detach().numpy())
    for _ in range(2):
        assert_holds(trainer.evaluate(), figures, "eval_")


def test_a_metric_that_is_better_when_lower_ends_in_loss():
    found = cw.compute_metrics(NAMES, metrics=["brier", "ece", "log_loss", "fpr", "accuracy"])(
        (LOGITS, TAGS)
    )
    lower = ["brier", "ece", *(f"fpr__{name}" for name in NAMES)]
    lower += ["macro_fpr", "micro_fpr", "weighted_fpr"]
    assert found.keys() == {"accuracy", "log_loss", *(f"{key}_loss" for key in lower)}


@pytest.mark.parametrize("as_logits", [False, True])
def test_a_causal_model_predicts_the_next_label(as_logits):
    tokens = np.random.default_rng(0).integers(5, size=(20, 9))
    answers = np.roll(tokens, -1, axis=1)
    prediction = np.eye(5)[answers] if as_logits else answers, np.where(tokens == 4, -100, tokens)
    assert cw.compute_metrics(causal=True)(prediction)["accuracy"] == 1
    with pytest.warns(UserWarning, match="causal=True"):
        unshifted = cw.compute_metrics()(prediction)
    assert cw.compute_metrics(causal=False)(prediction) == unshifted
    with pytest.raises(cw.InputError, match="for each token"):
        cw.compute_metrics(causal=True)((LOGITS[:, 0], TAGS[:, 0]))


def test_a_class_named_loss_does_not_turn_a_figure_round():
    found = cw.compute_metrics(["win", "loss"], metrics=["recall", "fnr"])(
        (np.array([0, 1, 1, 1, 0]), np.array([0, 1, 1, 1, 1]))
    )
    assert {key: x for key, x in found.items() if "__" in key} == {
        "recall__win": 1,
        "recall__loss_score": 0.75,
        "fnr__win_loss": 0,
        "fnr__loss": 0.25,
    }
