import gc
import threading
import time
from urllib.request import urlopen

import panel as pn
from builders import write_valley
from lucc_app import Dashboard
from lucc_app.session.simulation import Simulation
from tornado.ioloop import IOLoop

import lucc_core as lucc


def simulations_of(study):
    gc.collect()
    return sum(type(thing) is Simulation and thing.study is study for thing in gc.get_objects())


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return holds


def test_a_closed_tab_frees_what_it_held(tmp_path):
    study = lucc.open_study(write_valley(tmp_path, size=40))
    model = lucc.fit(study).prepare()
    loop = IOLoop(make_current=False)
    brief = {"unused_session_lifetime_milliseconds": 2000, "check_unused_sessions_milliseconds": 200}
    server = pn.serve({"/": lambda: Dashboard(model)}, address="localhost", loop=loop, start=False, show=False, **brief)
    loop.add_callback(server.start)
    (serving := threading.Thread(target=loop.start)).start()
    try:
        urlopen(f"http://localhost:{server.port}/").close()
        assert simulations_of(study) == 1
        assert eventually(lambda: simulations_of(study) == 0)
    finally:
        loop.add_callback(server.stop)
        loop.add_callback(loop.stop)
        serving.join()
