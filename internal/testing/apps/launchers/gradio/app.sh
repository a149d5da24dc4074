# shellcheck shell=bash
# Gradio with its own login page. Sessions are kept in memory.

install_app() { from_conda_forge gradio=6 pytz; }
set_up() { touch notes; }
serve() { GRADIO_ANALYTICS_ENABLED=False exec python "$HERE/app.py"; }
writes() { wc -l <notes; }
