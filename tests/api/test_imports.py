import subprocess
import sys


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_the_entry_points_load_no_framework():
    done = python(
        "import sys, classwise as cw\n"
        "cw.scorer('macro_f1'); cw.compute_metrics()(([0, 1], [0, 1]))\n"
        "print({'sklearn', 'torch', 'transformers'} & set(sys.modules))"
    )
    assert done.stdout == "set()\n", done.stderr


def test_a_missing_extra_gives_the_command_that_installs_it():
    done = python("import sys; sys.modules['sklearn'] = None; import classwise.sklearn")
    last = done.stderr.splitlines()[-1]
    assert last.startswith("ModuleNotFoundError: classwise.sklearn needs scikit-learn")
    assert "pip install scikit-learn" in last
    assert "pip install '.[sklearn]'" in last


def test_a_figure_loads_no_code_for_pages_comparisons_or_tuning():
    done = python(
        "import sys, classwise as cw\n"
        "cw.evaluate([0, 1, 1], [0, 1, 0])['accuracy'].value\n"
        "unused = '_render.html', '_results.comparison', '_results.monitoring', '_tuning.goal'\n"
        "print([name for name in unused if 'classwise.' + name in sys.modules])"
    )
    assert done.stdout == "[]\n", done.stderr


def test_the_command_prints_a_report_without_the_code_for_pages(tmp_path):
    (path := tmp_path / "pets.csv").write_text("y_true,y_pred\ncat,cat\ndog,cat\n")
    done = python(
        "import sys; from classwise._cli.main import main\n"
        f"sys.argv[1:] = 'report', {str(path)!r}\n"
        "try: main()\n"
        "finally: print('classwise._render.html' in sys.modules)"
    )
    assert done.stdout.endswith("\nFalse\n"), done.stderr
