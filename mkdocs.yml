site_name: classwise
site_description: Evaluate multi-class classifiers class by class, with intervals that hold.
strict: true
use_directory_urls: false

theme:
  name: readthedocs
  # It would be fetched from the network.
  highlightjs: false
extra_css:
  - site.css
plugins:
  - search
hooks:
  - docs/site_hooks.py
exclude_docs: |
  /*.py
  /images/*.py
  __pycache__/
not_in_nav: |
  /examples/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Start:
      - Tutorial: tutorial.md
      - Python tutorial: python.md
      - Coming from other tools: coming-from.md
  - Recipes:
      - Compare two models: recipes/compare.md
      - Gate a release: recipes/gate.md
      - Compare seeds: recipes/seeds.md
      - Cross-validate: recipes/cross-validate.md
      - Pick among models: recipes/pick.md
      - Thresholds and costs: recipes/threshold.md
      - Catch more of a class: recipes/tune.md
      - Calibrate: recipes/calibrate.md
      - Abstain: recipes/abstain.md
      - Other class shares: recipes/shares.md
      - Label a sample: recipes/sample.md
      - Monitor in production: recipes/monitor.md
      - Find slices and errors: recipes/slices.md
      - Judge a language model: recipes/language-models.md
      - Multi-label data: recipes/multi-label.md
      - Segmentation masks: recipes/segmentation.md
      - Big data: recipes/big-data.md
      - Share a result: recipes/share.md
      - Evaluate during training: recipes/training.md
  - Reference:
      - Inputs: inputs.md
      - Which metric to use: metrics.md
      - Results: results.md
      - Commands: reference/commands.md
      - Python: reference/python.md
      - All metrics: reference/metrics.md
      - All findings: reference/findings.md
  - Background:
      - Methods: methods.md
      - Coverage: coverage.md
      - Speed: speed.md
      - Architecture: architecture.md
