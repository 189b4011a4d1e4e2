"""`ui`: the live page."""

from argparse import ArgumentParser, Namespace

from holt.api import Command, UsageError


class Ui(Command):
    """Serve a live page of all your instances, on loopback, until Ctrl-C.

    Whoever has the printed URL can approve and land in your name.
    """

    topic = "everyday commands"
    examples = ("holt ui", "holt ui --port 8470 --no-open")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--port", type=int, default=0, metavar="N", help="the port (default: any free one)"
        )
        parser.add_argument("--no-open", action="store_true", help="do not open a browser")

    def take_action(self, parsed_args: Namespace) -> None:
        import threading
        import webbrowser

        from holt_plugins.web.server import serve

        if not 0 <= parsed_args.port < 1 << 16:
            raise UsageError("invalid port", "A port is 1 to 65535.", "Leave it out for any.")

        def announce(url: str) -> None:
            print(url, file=self.app.stdout, flush=True)
            self.say("Keep this URL to yourself. Ctrl-C stops the page, and no workflow.")
            if not parsed_args.no_open:  # some browsers return only when they are closed
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

        serve(self.context.service().folder.resolve(), parsed_args.port, announce)
