import pytest

from tfcall_opt.dialects.tf.devices import device_type, merge_devices


@pytest.mark.parametrize(
    ("own", "inherited", "merged"),
    [
        ("", "/gpu:0", "/gpu:0"),
        ("/cpu:0", "/job:a/device:GPU:1", "/job:a/device:CPU:0"),
        ("/device:CPU", "/device:GPU:1", "/device:CPU:1"),
        ("/job:*/task:2", "/job:a/replica:0/task:1", "/job:a/replica:0/task:2"),
        ("/job:a", "/device:TPU", "/job:a/device:TPU:*"),
        ("not a device", "/job:a", "not a device"),
    ],
)
def test_open_fields_come_from_the_call(own, inherited, merged):
    assert merge_devices(own, inherited) == merged


@pytest.mark.parametrize(
    ("device", "type"),
    [("/gpu:0", "GPU"), ("/job:a/device:GPU:1", "GPU"), ("/job:GPU/cpu:0", "CPU"), ("", ""), ("GPU?", "")],
)
def test_the_type_of_a_device_does_not_depend_on_its_spelling(device, type):
    assert device_type(device) == type
