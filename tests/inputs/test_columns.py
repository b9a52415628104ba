import pytest

import classwise as cw
from classwise._common.errors import InputError
from classwise._inputs.columns.roles import resolve
from classwise._inputs.options import Options
from classwise._inputs.score_columns import named_classes


@pytest.fixture
def layout(write):
    return lambda text, **options: resolve(write(text), Options.of(options))[1]


@pytest.mark.parametrize(
    ("header", "truth", "pred"),
    [
        ("Y True,y-PRED,x", "Y True", "y-PRED"),
        ("x,.pred_class,truth", "truth", ".pred_class"),
        ("class,label,prediction_label", "label", "prediction_label"),
        ("true_species,x,species_pred", "true_species", "species_pred"),
        ("x,Species,Prediction (Species)", "Species", "Prediction (Species)"),
        ("y,yhat,output", "y", "yhat"),
        ("GroundTruth,predictedLabel,x", "GroundTruth", "predictedLabel"),
    ],
)
def test_columns_are_inferred_by_name(header, truth, pred, layout):
    found = layout(header + "\na,b,c\n")
    assert (found.truth, found.pred) == (truth, pred)


@pytest.mark.parametrize(
    ("text", "options", "saying"),
    [
        ("target,label,pred\na,a,a\n", {}, '"target" or "label" could hold the actual'),
        ("label,label,pred\na,a,a\n", {}, r'"label \(column 1\)" or'),
        ("cat,dog\ncat,cat\n", {}, "no_header"),
        ("a,a\nb,b\n", {"no_header": True}, "Name it with truth="),
        ("label,x\na,a\n", {}, "Name it with pred="),
        ("label,guess\na,a\n", {"pred": "gess"}, 'Did you mean "guess"'),
        ("label,pred\na,a\n", {"scores": "p_*"}, r'no column "p_\*"'),
        ("label,pred\na,a\n", {"truth": "pred", "pred": "pred"}, "both"),
        ("label,p_a,p_b,logit_a,logit_b\na,.5,.5,2,2\nb,.5,.5,2,2\n", {}, '"p_a" or "logit_a"'),
        ("label,p_a,p_b,p_b\na,.5,.5,.5\nb,.5,.5,.5\n", {}, 'more than one column named "p_b"'),
    ],
)
def test_what_is_unclear_is_a_question(text, options, saying, layout):
    with pytest.raises(InputError, match=saying):
        layout(text, **options)


def test_weights_counts_and_clusters_are_never_inferred(layout):
    found = layout("ID,label,pred,weight,count,cluster\n1,a,a,1,1,1\n")
    assert found.columns(with_id=True) == ("label", "pred", "ID")


@pytest.mark.parametrize(
    ("names", "cells", "scores"),
    [
        ("p_a,p_b,p_c", ".2,.3,.5", "p_a,p_b,p_c"),
        ("p_a,p_b,p_value", ".4,.6,.3", "p_a,p_b"),
        ("a,b,c", ".2,.3,.5", "a,b,c"),
        ("a,b,noise", ".4,.6,.3", "a,b"),
        ("A_logit,B_logit,seconds", "-3,2.5,0.2", "A_logit,B_logit"),
        ("is_a,is_b,prob(a),prob(b)", "1,0,.5,.5", "prob(a),prob(b)"),
        ("p_b,age", ".4,31", "p_b"),
        ("y_score,age", ".4,31", "y_score"),
        ("logits,probs", '"[3, 1]","[0.9, 0.1]"', "probs"),
        ("seconds,age", ".4,31", ""),
    ],
)
def test_score_columns_are_inferred(names, cells, scores, layout):
    found = layout(f"label,pred,{names}\na,a,{cells}\nb,b,{cells}\n")
    assert ",".join(found.scores) == scores


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("x0,x1,x2", ".3,.2,.9"),
        ("top1_prob,top2_prob,top3_prob", ".6,.3,.1"),
        ("pred_0,pred_1,pred_2", "2,0,1"),
    ],
)
def test_numbered_features_ranks_and_other_models_are_not_scores(names, cells, layout):
    assert layout(f"label,pred,{names}\n0,0,{cells}\n1,2,{cells}\n").scores == ()


def test_classes_that_first_appear_late_have_their_columns(layout):
    text = "label,a,b,c,age\n" + "a,2.5,1.5,-1.5,30\n" * 500 + "b,1,2,3,30\nc,1,2,3,30\n"
    assert layout(text).scores == ("a", "b", "c")


@pytest.mark.parametrize(
    "text",
    [
        "label,pred,prediction_score\na,a,.4\nb,b,.9\n",
        "label,pred,score\na,a,.6\nb,b,.9\n",
        "label,pred,probability\na,a,.4\nb,c,.9\n",
    ],
)
def test_the_score_of_the_predicted_class_is_a_confidence(text, layout):
    found = layout(text)
    assert (found.confidence, found.scores) == (text.split()[0].split(",")[2], ())


def test_columns_that_look_like_scores_and_are_not_used_get_a_note(layout):
    (note,) = layout("label,pred,p_0,p_1,seconds\na,a,.4,.6,.3\nb,b,.5,.5,.1\n").notes
    assert note.startswith('Not used: "p_0" and "p_1".')


def test_a_pattern_passes_over_the_labels_and_keeps_brackets(layout):
    text = "label,pred,pred[x],pred[y]\na,a,.5,.5\n"
    for pattern in ("pred*", "PRED[*]"):
        found = layout(text, scores=pattern)
        assert (found.pred, found.scores) == ("pred", ("pred[x]", "pred[y]"))


@pytest.mark.parametrize(
    ("names", "labels", "classes"),
    [
        (".pred_cat .pred_cow", "cat cow", "cat cow"),
        ("cat_score rat_score", "cat rat", "cat rat"),
        ("prob(cat) prob(dog) prob(elk)", "cat dog fox", "cat dog elk"),
        ("p_class_1 p_class_2", "class_1 class_2", "class_1 class_2"),
        ("probCat probDog", "cat dog", "Cat Dog"),
        ("Iris.setosa Iris.virginica", "Iris-setosa Iris-virginica", "Iris-setosa Iris-virginica"),
        ("p_1.0 p_0.0", "0 1", "1 0"),
        ("p_-1", "-1 1", "-1"),
        ("p_not_spam", "spam not_spam", "not_spam"),
        ("p_10 p_11", "0 1", None),
        ("V1 V2 V3", "0 1 2", None),
        ("score", "e s", None),
    ],
)
def test_the_class_that_each_column_names(names, labels, classes):
    assert named_classes(names.split(), labels.split()) == (classes and classes.split())


def test_out_of_fold_predictions_are_a_last_resort():
    truth, answers = [0, 1, 1, 0], [0, 1, 0, 0]
    assert cw.evaluate_table({"target": truth, "oof_pred": answers})["accuracy"] == 3 / 4
    assert cw.evaluate_table({"target": truth, "oof_pred": [0.1, 0.9, 0.3, 0.4]})["auc", 1] == 3 / 4
    scored = {"target": truth, "oof_pred": answers, "prob": [0.1, 0.9, 0.8, 0.4]}
    assert cw.evaluate_table(scored)["accuracy"] == 1
