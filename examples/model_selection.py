"""Choose the model that finds the most eights, then evaluate it on rows that it has not seen."""

from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.naive_bayes import GaussianNB

import classwise as cw

X_train, X_test, y_train, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
search = GridSearchCV(
    GaussianNB(),
    {"var_smoothing": [1e-9, 1e-3, 1e-1]},
    scoring={"eights": cw.scorer("recall[8]"), "f1": cw.scorer("macro_f1")},
    refit="eights",
).fit(X_train, y_train)

print(search.best_params_)
print(cw.evaluate_model(search, X_test, y_test))
