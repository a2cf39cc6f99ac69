"""The least that serves a function from bytes to JSON under uvicorn, with no framework."""


def application(answer):
    async def app(scope, receive, send):
        if scope["type"] != "http":
            return
        messages = [await receive()]
        while messages[-1].get("more_body"):
            messages.append(await receive())
        content = answer(b"".join([message.get("body", b"") for message in messages]))
        headers = [
            (b"content-type", b"application/json"),
            (b"content-length", b"%d" % len(content)),
        ]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": content})

    return app
