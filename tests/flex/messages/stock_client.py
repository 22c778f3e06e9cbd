"""Usage: stock_client.py URL bind|get|send|load|delete ARGUMENT...

Another program on the broker, which knows nothing of xatm.
"""

import json
import sys
from pathlib import Path

import pika

url, action, *arguments = sys.argv[1:]
with pika.BlockingConnection(pika.URLParameters(url)) as connection:
    channel = connection.channel()
    if action == "bind":
        queue, exchange, topic = arguments
        channel.queue_declare(queue, durable=True)
        channel.queue_bind(queue, exchange, topic)
    elif action == "get":
        method, properties, body = next(channel.consume(arguments[0], auto_ack=True))
        key = properties.headers["xatm-key"]
        print(method.routing_key, properties.message_id, properties.delivery_mode, key, body)
    elif action == "send":
        exchange, topic, *messages = arguments
        channel.confirm_delivery()
        for message in messages:
            message_id, body = message.split("=")
            properties = pika.BasicProperties(message_id=message_id or None)
            channel.basic_publish(exchange, topic, body, properties, mandatory=True)
    elif action == "load":
        sample = json.loads(Path(arguments[0]).read_text())
        channel.confirm_delivery()
        for made in sample["exchanges"]:
            channel.exchange_declare(
                made["name"], made["type"], durable=made["durable"], arguments=made["arguments"]
            )
        for made in sample["queues"]:
            channel.queue_delete(made["name"])
            channel.queue_declare(
                made["name"], durable=made["durable"], arguments=made["arguments"]
            )
        for made in sample["bindings"]:
            channel.queue_bind(made["destination"], made["source"], made["routing_key"])
        for made in sample["messages"]:
            properties = pika.BasicProperties(**made["properties"])
            channel.basic_publish(made["exchange"], made["routing_key"], made["body"], properties)
    else:
        channel.queue_delete(arguments[0])
