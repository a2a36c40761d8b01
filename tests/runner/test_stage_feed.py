import numpy as np

from twinyard.core.interfaces import Decision
from twinyard.core.messages import Frame, Message, Request
from twinyard.runner.stage_feed import MOST_READINGS, StageFeed
from twinyard.runner.stages import InlinePerception

RUNNING = Decision(state="", stages=frozenset({"stage"}), requests={"stage": Request()})


class Listener:
    camera, latency_ns, listens_to = "camera", 0, ("wheels",)

    def __init__(self):
        self.heard = []

    def hear(self, readings, request):
        self.heard.append(([each.captured_ns for each in readings.get("wheels", ())], request))

    def process(self, frame):
        return Message(captured_ns=frame.captured_ns, delivered_ns=frame.delivered_ns)


def period(now_ns, *, with_frame):
    stamps = {"captured_ns": now_ns, "delivered_ns": now_ns}
    frames = {"camera": [Frame(rgb=np.zeros((2, 2, 3), np.uint8), **stamps)]} if with_frame else {}
    return {"wheels": [Message(**stamps)], "other": [Message(**stamps)], **frames}


def test_a_stage_hears_each_reading_once_with_the_standing_request():
    perception = InlinePerception({"stage": (stage := Listener())})
    for now_ns in range(7):
        decision = RUNNING if now_ns else Decision(state="")
        perception.exchange(now_ns, period(now_ns, with_frame=now_ns % 3 == 0), decision)
    assert stage.heard == [([1, 2, 3], Request()), ([4, 5, 6], Request())]


def test_a_skipped_frame_loses_no_reading_and_brings_none_from_after_the_next():
    feed = StageFeed("stage", stage := Listener())
    for now_ns in range(6):
        feed.add(period(now_ns, with_frame=now_ns in (1, 3)), RUNNING)
    feed.skip()
    assert feed.process(feed.jobs.popleft()).captured_ns == 3
    assert stage.heard[0][0] == [0, 1, 2, 3]


def test_readings_do_not_pile_up_behind_a_silent_camera():
    feed = StageFeed("stage", stage := Listener())
    for now_ns in range(last := MOST_READINGS + 50):
        feed.add(period(now_ns, with_frame=now_ns == last - 1), RUNNING)
    feed.process(feed.jobs.popleft())
    assert stage.heard[0][0] == list(range(50, last))
