"""A past request as its provider was sent it."""

import msgspec

from longplay.producers.models.provider import Body, Images
from longplay.producers.models.registry import provider_for
from longplay.schemas.model import ModelSettings
from longplay.schemas.request import Request


def body_of(request: Request, model: ModelSettings, images: Images) -> Body:
    """The JSON that was sent. A baseline is sent none, so its body is the provider-neutral request."""
    if not model.is_model:
        body: Body = msgspec.to_builtins(request)
        return body
    return provider_for(model).render(request, images)
