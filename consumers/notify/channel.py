"""A channel, which is one Apprise URL. That is a secret, so nothing prints it or what Apprise says of it."""

import asyncio
import hashlib
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from apprise import Apprise, AppriseAsset, NotifyBase
from apprise.attachment.memory import AttachMemory

from longplay.consumers.notify.messages import Message
from longplay.schemas.errors import UsageError

_RETRY_SECONDS = (2, 5, 15, 30, 60, 120, 240, 480)
_LONGEST_BODY = 1700  # With a title, it fits Discord's 2,000 characters.
_HARMLESS = str.maketrans(
    {"@": "(at)", "\N{FULLWIDTH COMMERCIAL AT}": "(at)"}
    | {"<": "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}"}
    | {">": "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}"}
)
logger = logging.getLogger("longplay")


def defuse(text: str) -> str:
    """The text without the signs that mentions are written with.

    Escaping would not do: Apprise's plugins undo escapes, and make mentions of `@1` and `!here>`.
    Entities and Markdown links are broken too, as a service may turn those into the signs.
    """
    return re.sub(r"&(?=#|\w+;)|\](?=\()", r"\g<0> ", text.translate(_HARMLESS))


class Channel:
    """One service that takes messages. It is named by its `number` among the user's URLs."""

    def __init__(self, url: str, number: int, retry_seconds: Sequence[float] = _RETRY_SECONDS) -> None:
        logging.getLogger("apprise").propagate = False
        # Otherwise messages carry Apprise's name, and links to its icons.
        asset = AppriseAsset(app_id="Longplay", app_desc="Longplay", image_url_mask="", image_url_logo="")
        self._url, self._apprise = url, Apprise(asset=asset)
        try:
            service = Apprise.instantiate(url, asset)
        except ValueError:
            service = None
        if not isinstance(service, NotifyBase):
            raise UsageError(
                f"URL {number} is not one that Apprise can use. Write it as slack://A/B/C, "
                "discord://ID/TOKEN or, for any webhook, jsons://HOST/PATH (json:// for plain HTTP)."
            )
        self._apprise.add(service)
        self.name = f"URL {number} ({service.service_name})"
        slack_webhook = service.service_name == "Slack" and getattr(service, "mode", None) != "bot"
        self.takes_files = service.attachment_support and not slack_webhook
        self._retry_seconds = retry_seconds
        self._lost = 0

    def fingerprint(self, salt: str) -> str:
        """Its name in files. The hash is a slow one, since a URL may hold a short password."""
        url = self._url.encode(errors="backslashreplace")
        return hashlib.scrypt(url, salt=f"longplay {salt}".encode(), n=2**14, r=8, p=1, dklen=12).hex()

    def send(self, message: Message) -> str | None:
        """Tries once to send a message, and blocks meanwhile. Returns what went wrong, if anything."""
        attached = None
        if self.takes_files and (file := message.attachment):
            attached = AttachMemory(file.data, file.name, file.media_type)  # type: ignore[no-untyped-call]
        with self._apprise.notify(
            defuse("\n".join(message.lines))[:_LONGEST_BODY],
            defuse(message.title),
            message.tone,
            body_format="text",
            attach=attached,
        ) as result:
            if result:
                return None
            said = " ".join(entry.message for entry in result.logs())  # Apprise gives no other account.
            if status := re.search(r"\berror=(\d{3})\b", said):
                return f"it answered with HTTP status {status[1]}"
            if result.timeout_count or "connection error" in said.lower():
                return "it cannot be reached, or does not answer"
            return "it did not take the message"

    async def deliver(self, message: Message, done: Callable[[], None]) -> None:
        """Sends with retries. Calls `done` once it is sent or given up, even as this is being cancelled."""
        if self._lost:
            note = f"Earlier messages that could not be delivered: {self._lost}."
            message = replace(message, lines=[note, *message.lines])
        for delay in (*self._retry_seconds, None):
            if (problem := await self._try(message, done)) is None:
                self._lost = 0
                return
            then = "It is given up." if delay is None else f"Trying again in {delay:g} s."
            logger.warning("%s did not get %r: %s. %s", self.name, message.title, problem, then)
            # A service may take the words and refuse the file, and would get the words at every try.
            if message.attachment:
                lines = [*message.lines, f"{message.attachment.name} could not be sent."]
                message = replace(message, lines=lines, attachment=None)
            await asyncio.sleep(delay or 0)
        self._lost += 1
        done()

    async def _try(self, message: Message, done: Callable[[], None]) -> str | None:
        sending = asyncio.ensure_future(asyncio.to_thread(self.send, message))
        try:
            return await asyncio.shield(sending)
        finally:
            if await sending is None:
                done()


def channels(texts: Sequence[str]) -> list[Channel]:
    """A channel for each URL. In a text, white space parts them, or a comma before the next scheme."""
    urls = [url for text in texts for url in re.split(r"[\s,;]*\s|[,;](?=\w+://)", text) if url]
    return [Channel(url, number) for number, url in enumerate(dict.fromkeys(urls), 1)]
