import os

import fastapi
import gradio
import uvicorn


def note(text):
    with open("notes", "a") as notes:
        print(text, file=notes)


# launch() would want the port to be free on 127.0.0.1 too.
page = gradio.Interface(note, "text", None, title="Ada's private notes", api_name="note")
app = gradio.mount_gradio_app(fastapi.FastAPI(), page, "/", auth=("ada", os.environ["PASSWORD"]))
uvicorn.run(app, host=os.environ["ADDRESS"], port=int(os.environ["PORT"]))
