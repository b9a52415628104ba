"""Score a Hugging Face Trainer's token classifier. The model is tiny and the data is made up."""

import tempfile

import torch
from transformers import BertConfig, BertForTokenClassification, Trainer, TrainingArguments

import classwise as cw

torch.manual_seed(0)
tokens = torch.randint(30, (256, 8))
tags = tokens % 3
tags[:, -2:] = -100  # padding
rows = [{"input_ids": x, "labels": y} for x, y in zip(tokens, tags, strict=True)]

config = BertConfig(
    vocab_size=30,
    hidden_size=16,
    intermediate_size=16,
    num_hidden_layers=1,
    num_attention_heads=1,
    id2label={0: "O", 1: "PER", 2: "LOC"},
)
with tempfile.TemporaryDirectory() as folder:
    trainer = Trainer(
        BertForTokenClassification(config),
        TrainingArguments(folder, learning_rate=0.01, max_steps=20, use_cpu=True, report_to="none"),
        train_dataset=rows[:192],
        eval_dataset=rows[192:],
        compute_metrics=cw.compute_metrics(config.id2label, metrics="f1", leave_out="O"),
    )
    trainer.train()
    print(trainer.evaluate())
