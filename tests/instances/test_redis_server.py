"""Choosing a port for Redis."""

import socket
import unittest
from unittest import mock

from holt.errors import HoltError
from holt.instances import redis_server


class Ports(unittest.TestCase):
    def test_a_port_that_is_in_use_on_another_address_is_not_free(self):
        # On Linux this is how a server looks that 127.0.0.1 can be bound beside.
        with socket.create_server(("127.0.0.2", 0)) as theirs:
            port = theirs.getsockname()[1]
            with mock.patch.object(redis_server, "PORTS", [port]):
                self.assertRaises(HoltError, next, redis_server.free_ports())
                theirs.close()
                self.assertEqual(next(redis_server.free_ports()), port)
