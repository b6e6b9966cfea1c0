from numba.core.compiler_lock import global_compiler_lock

from pipeline.modelling import stopwatch


def test_compiling_is_left_out(monkeypatch):
    spent = []
    monkeypatch.setattr(stopwatch.time, "process_time", lambda: sum(spent))

    def work():
        spent.append(1)
        with global_compiler_lock:
            with global_compiler_lock:
                spent.append(40)
            spent.append(10)
        spent.append(2)

    assert stopwatch.processor_seconds(work) == 3
