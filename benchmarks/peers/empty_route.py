"""The least that a FastAPI route can do."""

from fastapi import FastAPI

app = FastAPI(
    telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False}
)


@app.post("/")
async def empty():
    return {}
