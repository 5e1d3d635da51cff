site_name: ogive
site_description: Statistics that name the model, check it on your data, compute, and say what follows.
exclude_docs: hooks.py
hooks: [docs/hooks.py]
strict: true
validation: {anchors: warn, omitted_files: warn, unrecognized_links: warn}
use_directory_urls: false
extra_css: [manual.css]
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 3
markdown_extensions: [def_list, tables, {toc: {permalink: true}}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: null
            heading_level: 3
            line_length: 110
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - The main job: [analyze.md, screening.md, command-line.md, reading.md]
  - Statistics: [which-method.md, probability.md, estimation.md, resampling.md]
  - Models: [formulas.md, regression.md, additive.md, choosing-a-model.md, classifiers.md, svm.md]
  - Judging and explaining: [judging.md, tuning.md, explaining.md]
  - Without a target: [components.md, mixtures.md, recommending.md]
  - With other tools: [from-r.md, from-python.md, scikit-learn.md, cluster.md]
  - Look up: [reference.md, glossary.md, methods.md, limits.md, saved-file.md, benchmarks.md, architecture.md]
