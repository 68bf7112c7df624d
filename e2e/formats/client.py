"""Writes and reads the example's topics with Confluent's client.

usage: client.py write VERSION FIRST END CHARGES PARCELS REVIEWS
       client.py check CHARGES PARCELS REVIEWS < EXPECTED

Event N is the same whenever it is made, but for the field channel, which version 2 of each
schema adds. check requires each topic to hold just the events that EXPECTED lists, after one
hop through the service. That is a JSON object, of the channel of each N for each language.
"""

import datetime
import decimal
import json
import os
import pathlib
import sys

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition, OFFSET_BEGINNING
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format, timestamp_pb2

SCHEMAS = pathlib.Path(__file__).parent / "schemas"
BROKERS = {"bootstrap.servers": os.environ["KAFKA_BROKERS"]}
REGISTRY = SchemaRegistryClient({"url": os.environ["SCHEMA_REGISTRY_URL"]})
MADE = datetime.datetime(2031, 5, 17, 23, 59, 59, 999999, datetime.timezone.utc)
BEYOND_A_DOUBLE = 2**53 + 1


class Charges:
    language = "avro"

    def __init__(self, version):
        schema = json.loads((SCHEMAS / "charge.avsc").read_text())
        if version == 2:  # first, so that a reader which does not resolve would misread the rest
            schema["fields"].insert(0, {"name": "channel", "type": "string", "default": ""})
        self.version = version
        self.encode = AvroSerializer(REGISTRY, json.dumps(schema))
        self.decode = AvroDeserializer(REGISTRY, json.dumps(schema))
        self.encode_key = AvroSerializer(REGISTRY, (SCHEMAS / "card.avsc").read_text())
        self.decode_key = AvroDeserializer(REGISTRY)

    def key(self, n):
        return {"issuer": "Crédit 東", "serial": BEYOND_A_DOUBLE + n % 7}

    def event(self, n, hops, channel):
        return {
            "number": n,
            "amount": decimal.Decimal(f"{'-' if n % 2 else ''}1234567890123456789012.{n:04}"),
            "made": MADE,
            "state": ["OPEN", "SETTLED"][n % 2],
            "reference": [None, "", -BEYOND_A_DOUBLE, {"lines": [0.1, -1e300]}][n % 4],
            "labels": {"raw": b"\x00\xff"},
            "hops": hops,
        } | ({"channel": channel} if self.version == 2 else {})

    def number(self, event):
        return event["number"]


class PlainKeys:
    def key(self, n):
        return f"k{n % 7}".encode()

    def encode_key(self, key, _context):
        return key

    decode_key = encode_key


class Parcels(PlainKeys):
    language = "protobuf"

    # What protoc would make of schemas/common/weight.proto and schemas/parcel.proto.
    WEIGHT = """
        name: "common/weight.proto" package: "common" syntax: "proto3"
        message_type { name: "Weight" field { name: "micrograms" number: 1 type: TYPE_UINT64 label: LABEL_OPTIONAL } }"""
    PARCEL = """
        name: "parcel.proto" package: "shop" syntax: "proto3"
        dependency: ["common/weight.proto", "google/protobuf/timestamp.proto"]
        message_type {
          name: "Parcel"
          field { name: "number" number: 1 type: TYPE_SINT64 label: LABEL_OPTIONAL }
          field { name: "weight" number: 2 type: TYPE_MESSAGE type_name: ".common.Weight" label: LABEL_OPTIONAL }
          field { name: "made" number: 3 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" label: LABEL_OPTIONAL }
          field { name: "address" number: 4 type: TYPE_STRING label: LABEL_OPTIONAL oneof_index: 0 }
          field { name: "locker" number: 5 type: TYPE_INT32 label: LABEL_OPTIONAL oneof_index: 0 }
          field { name: "contents" number: 6 type: TYPE_MESSAGE type_name: ".shop.Parcel" label: LABEL_REPEATED }
          field { name: "hops" number: 7 type: TYPE_INT32 label: LABEL_OPTIONAL }
          oneof_decl { name: "destination" }
        }"""

    def __init__(self, version):
        parcel = text_format.Parse(self.PARCEL, descriptor_pb2.FileDescriptorProto())
        if version == 2:
            parcel.message_type[0].field.add(name="channel", number=8, type="TYPE_STRING", label="LABEL_OPTIONAL")
        pool = descriptor_pool.DescriptorPool()
        pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
        pool.Add(text_format.Parse(self.WEIGHT, descriptor_pb2.FileDescriptorProto()))
        pool.Add(parcel)
        self.version = version
        self.message = message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Parcel"))
        self.encode = ProtobufSerializer(self.message, REGISTRY)

    def decode(self, value, context):
        # Given a registry, the deserializer asks it for the schema as a descriptor, which
        # Apicurio cannot make of text. So the id and the message's index are checked here.
        schema = REGISTRY.get_schema(int.from_bytes(value[1:5], "big"))
        if "message Parcel {" not in schema.schema_str or [r.name for r in schema.references] != ["common/weight.proto"] or value[5] != 0:
            sys.exit(f"{context.topic}: {value} does not name a Parcel, but {schema}")
        return ProtobufDeserializer(self.message)(value, context)

    def event(self, n, hops, channel):
        fields = [{"address": "Straße 1"}, {"locker": 0}, {}][n % 3] | ({"channel": channel} if self.version == 2 else {})
        return self.message(
            number=n, weight={"micrograms": 2**64 - 1}, made={"seconds": 1936828799, "nanos": 999999999},
            contents=[{"number": -n}], hops=hops, **fields)

    def number(self, event):
        return event.number


class Reviews(PlainKeys):
    language = "json-schema"

    def __init__(self, version):
        schema = json.loads((SCHEMAS / "review.json").read_text())
        if version == 2:
            schema["properties"]["channel"] = {"type": "string"}
        self.encode = JSONSerializer(json.dumps(schema), REGISTRY)
        self.decode = JSONDeserializer(json.dumps(schema), None, REGISTRY)
        self.version = version

    def event(self, n, hops, channel):
        optional = [{"author": {"id": BEYOND_A_DOUBLE, "name": None}}, {"subject": "<é>\n"}, {"subject": []}, {"author": {"id": 0}}]
        return {"number": n, "stars": 4.1, "hops": hops} | optional[n % 4] | ({"channel": channel} if channel and self.version == 2 else {})

    def number(self, event):
        return event["number"]


def write(version, first, end, *topics):
    producer, failures = Producer(BROKERS | {"enable.idempotence": True}), []
    for kind, topic in zip((Charges, Parcels, Reviews), topics):
        events = kind(int(version))
        for n in range(int(first), int(end)):
            producer.produce(
                topic, headers={"id": f"{kind.language}-{n}"},
                key=events.encode_key(events.key(n), SerializationContext(topic, MessageField.KEY)),
                value=events.encode(events.event(n, 0, "app"), SerializationContext(topic, MessageField.VALUE)),
                on_delivery=lambda error, _: error and failures.append(error))
    if producer.flush(60) or failures:
        sys.exit(f"not every record was written: {failures}")


def read(topic):
    consumer = Consumer(BROKERS | {
        "group.id": "python", "enable.auto.commit": False, "enable.partition.eof": True,
        "isolation.level": "read_committed", "fetch.wait.max.ms": 50})
    unread = set(consumer.list_topics(topic, timeout=30).topics[topic].partitions)
    consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unread])
    while unread:
        record = consumer.poll(60)
        if record is None:
            sys.exit(f"{topic}: no end of the partitions {unread}")
        elif not record.error():
            yield record
        elif record.error().code() == KafkaError._PARTITION_EOF:
            unread.discard(record.partition())
        else:
            raise KafkaException(record.error())
    consumer.close()


def check(*topics):
    expected, problems = json.load(sys.stdin), []
    for kind, topic in zip((Charges, Parcels, Reviews), topics):
        events, missing = kind(2), expected[kind.language]
        for record in read(topic):
            key = events.decode_key(record.key(), SerializationContext(topic, MessageField.KEY))
            event = events.decode(record.value(), SerializationContext(topic, MessageField.VALUE))
            n = events.number(event)
            if str(n) not in missing:
                problems.append(f"{topic}: event {n} is a repeat, or was never written")
            elif (key, event) != (wanted := (events.key(n), events.event(n, 1, missing.pop(str(n))))):
                problems.append(f"{topic}: got {key} {event}, want {wanted}")
        problems += [f"{topic}: event {n} is lost" for n in missing]
    if problems:
        sys.exit("\n".join(problems))


{"write": write, "check": check}[sys.argv[1]](*sys.argv[2:])
