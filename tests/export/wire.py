"""Takes protocol buffers apart, without their schema."""
import io


def varint(stream):
    value = shift = 0
    while True:
        byte, = stream.read(1)
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            return value


def message(data):
    """A protocol buffer's fields, each as a list."""
    fields, stream = [[] for _ in range(15)], io.BytesIO(data)
    while stream.tell() < len(data):
        tag, value = varint(stream), varint(stream)
        fields[tag >> 3].append(stream.read(value) if tag & 7 == 2 else value)
    return fields


def packed(data):
    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        yield varint(stream)
