"""Figures in the form that MLflow and Weights & Biases log."""

import json
from pathlib import Path

import classwise as cw

result = cw.evaluate_table(Path(__file__).parent / "data" / "animals.csv", metrics=["recall"])
figures = result.flat(prefix="test_", intervals=True)

# mlflow.log_metrics(figures), or wandb.log(figures)
print(json.dumps(figures, indent=2))
