import asyncio
import io
import json
import random
import threading
import time

import numpy as np
import pytest

from twinyard.core.kinematics import ArmJoint, SerialArm
from twinyard.core.pose import pose
from twinyard.hw_bridge.driver_rig import bring_up
from twinyard.hw_bridge.emulator import Network, Station
from twinyard.hw_bridge.rig_file import DRIVERS


@pytest.fixture(scope="session")
def planar_arm():
    """Two links of 0.5 m, each turning about z, within 2 rad and 2 rad/s."""
    joints = [
        ArmJoint(
            name=name,
            X_PJ=pose((x, 0, 0)),
            axis=(0.0, 0.0, 1.0),
            lower_rad=-2.0,
            upper_rad=2.0,
            speed_rad_s=2.0,
            effort_nm=10.0,
        )
        for name, x in (("shoulder", 0.0), ("elbow", 0.5))
    ]
    return SerialArm(joints, pose((0.5, 0, 0)))


class Bench:
    """Emulators on loopback with no simulator behind them: the test supplies their readings."""

    def __init__(self, arm):
        self.network = Network(log=io.StringIO())
        self.arm, self.lens, self.emulators = arm, None, {}
        self._start_ns = time.monotonic_ns()
        self._drivers = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def clock(self):
        return time.monotonic_ns() - self._start_ns

    def stamps(self):
        now_ns = self.clock()
        return {"captured_ns": now_ns, "delivered_ns": now_ns}

    def driver(self, entry, **changes):
        """Not yet connected; closed with the bench."""
        self._drivers.append(DRIVERS[entry["driver"]](**entry | changes).build())
        return self._drivers[-1]

    def armed(self, entry, **changes):
        driver = self.driver(entry, **changes)
        bring_up(driver)
        driver.check_ready()
        driver.arm()
        return driver

    def keep_sending(self, driver, command, until, timeout_s=5.0):
        deadline = time.monotonic() + timeout_s
        while not until():
            assert time.monotonic() < deadline, f"it never came about ({driver.fault})"
            driver.write(command, time.monotonic_ns())
            time.sleep(0.02)

    def serve(self, emulator_class, name, reading, **options):
        """Returns the emulator and its rig file entry. `reading` takes the emulator, or None."""
        station = Station(
            name=name,
            network=self.network,
            clock=self.clock,
            rate_hz=40.0,
            latency_s=0.0,
            arm=self.arm,
            lens=self.lens,
            emulators=self.emulators,
            options=options,
        )
        emulator = self.emulators[name] = emulator_class(station)
        entry = self._run(emulator.start(reading(None))).result()

        async def publish():
            while True:
                emulator.publish(reading(emulator))
                await asyncio.sleep(0.025)

        self._run(publish())
        return emulator, entry

    def call(self, action, *arguments):
        async def act():
            action(*arguments)

        self._run(act()).result()

    def received(self, link):
        lines = map(json.loads, self.network.log.getvalue().splitlines())
        return [bytes.fromhex(x["hex"]) for x in lines if x["link"] == link and "hex" in x]

    def close(self):
        async def end():
            self.network.close()
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

        for driver in self._drivers:
            driver.close()
        self._run(end()).result()
        for emulator in self.emulators.values():
            emulator.close()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop)


@pytest.fixture
def bench(planar_arm):
    bench = Bench(planar_arm)
    yield bench
    bench.close()


@pytest.fixture(scope="session")
def eventually():
    def wait(condition, timeout_s=5.0):
        deadline = time.monotonic() + timeout_s
        while not np.all(condition()):
            assert time.monotonic() < deadline, "it never came about"
            time.sleep(0.01)

    return wait


@pytest.fixture(scope="session")
def mutations():
    """Seeded damage to good bytes: flips, cuts, insertions, and plain noise."""

    def damage(good, count):
        draws = random.Random(len(good))
        for _ in range(count):
            data, at = bytearray(good), draws.randrange(min(len(good), draws.choice([80, 1 << 20])))
            match draws.randrange(4):
                case 0:
                    data[at] ^= draws.randrange(1, 256)
                case 1:
                    del data[at : at + draws.choice([1, 7, 1 << 20])]
                case 2:
                    data[at:at] = draws.randbytes(draws.randint(1, 9))
                case 3:
                    data[at:] = draws.randbytes(draws.randint(1, 200))
            if data != good:
                yield bytes(data)

    return damage
