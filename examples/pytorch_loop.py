"""Tally each epoch of a PyTorch loop. The data is made up: three clouds of points."""

import torch

import classwise as cw

torch.manual_seed(0)
labels = torch.randint(3, (600,))
points = torch.randn(600, 3) + 2 * torch.eye(3)[labels]
model = torch.nn.Linear(3, 3)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

for epoch in range(3):
    tally = cw.Tally(score_kind="logit")
    for x, y in zip(points.split(50), labels.split(50), strict=True):
        with torch.autocast("cpu", torch.bfloat16):
            logits = model(x)
            loss = torch.nn.functional.cross_entropy(logits, y)
        tally.update(y, scores=logits)  # no detach(), cpu() or float()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    result = tally.result()
    print(f"epoch {epoch}: macro F1 {result['macro_f1']:.3f}")

print(result)
