import numpy as np
import pytest
from sklearn import metrics

import classwise as cw

torch = pytest.importorskip("torch")

DTYPES = [torch.float32, torch.float16, torch.bfloat16]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("dtype", DTYPES)
def test_probabilities_with_gradients_attached(dtype):
    truth = torch.randint(5, (300,))
    scores = torch.nn.Linear(4, 5)(torch.randn(300, 4)).softmax(1).to(dtype)
    r = cw.evaluate(truth, scores=scores, weight=torch.ones(300, dtype=dtype, requires_grad=True))
    plain = scores.detach().double().numpy()
    assert r["log_loss"].value == pytest.approx(-np.log(plain[range(300), truth]).mean())
    assert r["auc", 2].value == pytest.approx(metrics.roc_auc_score(truth == 2, plain[:, 2]))
    assert r["accuracy"].value == pytest.approx(metrics.accuracy_score(truth, plain.argmax(1)))
    assert scores.requires_grad


@pytest.mark.parametrize("dtype", DTYPES)
def test_masks_in_a_tally(dtype):
    model, tally = torch.nn.Conv2d(1, 3, 1), cw.Tally(ignore=255, score_kind="logit")
    masks, logits = torch.randint(3, (6, 4, 5)), model(torch.randn(6, 1, 4, 5)).to(dtype)
    masks[:, 0] = 255
    for batch in zip(masks.to(torch.uint8).split(4), logits.split(4), strict=True):
        tally.update(batch[0], scores=batch[1])
    r, kept = tally.result(), masks != 255
    loss = torch.nn.functional.cross_entropy(logits.double(), masks, ignore_index=255)
    assert r["log_loss"].value == pytest.approx(loss.item())
    assert (r.matrix == metrics.confusion_matrix(masks[kept], logits.argmax(1)[kept])).all()


@pytest.mark.parametrize("size", [3, 8])
def test_masks_whose_sides_equal_the_batch_or_the_classes(size):
    masks, logits = torch.randint(3, (size, size, 8)), torch.randn(size, 3, size, 8)
    expected = metrics.confusion_matrix(masks.ravel(), logits.argmax(1).ravel())
    assert (cw.evaluate(masks, scores=logits).matrix == expected).all()


def test_a_buffer_that_is_reused_does_not_change_the_tally():
    truth, scores, tally = (
        torch.tensor([0, 1]),
        torch.tensor([[0.75, 0.25], [0.5, 0.5]]),
        cw.Tally(),
    )
    tally.update(truth, scores=scores)
    truth.zero_()
    scores.zero_()
    assert tally.result()["log_loss"].value == pytest.approx(-np.log(0.75 * 0.5) / 2)


def test_lists_of_tensors():
    truth = list(torch.tensor([0, 1, 1]))
    scores = list(torch.tensor([[2.0, 0], [0, 1], [3, 1]], requires_grad=True).bfloat16())
    assert cw.evaluate(truth, scores=scores).matrix.tolist() == [[1, 0], [1, 1]]
    assert cw.evaluate(truth, truth[::-1]).matrix.tolist() == [[0, 1], [1, 1]]
    single = list(torch.tensor([0.2, 0.9, 0.4], requires_grad=True).bfloat16())
    assert cw.evaluate(truth, scores=single).matrix.tolist() == [[1, 0], [1, 1]]


@pytest.mark.filterwarnings("ignore:Sparse:UserWarning")
@pytest.mark.parametrize("form", ["to_sparse", "to_sparse_csr"])
def test_sparse_tensors_are_read_as_dense_ones(form):
    truth = torch.tensor([[1, 0, 0], [0, 1, 0], [0, 0, 1]])
    scores = torch.tensor([[0.9, 0.1, 0], [0, 0.8, 0.2], [0.7, 0, 0.3]], dtype=torch.bfloat16)
    truth, scores = (getattr(each, form)() for each in (truth, scores))
    for multilabel in (False, True):
        found = cw.evaluate(truth, scores=scores, multilabel=multilabel)
        assert found["micro_recall"].value == pytest.approx(2 / 3)
