"""scikit-learn's metrics, with the same answers, by changing one import."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

from classwise.sklearn import classification_report, roc_auc_score  # was: sklearn.metrics

X_train, X_test, y_train, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
model = GaussianNB().fit(X_train, y_train)

print(classification_report(y_test, model.predict(X_test)))
print(f"AUC {roc_auc_score(y_test, model.predict_proba(X_test), multi_class='ovr'):.3f}")
