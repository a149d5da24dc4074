# shellcheck shell=bash
# Jupyter Notebook 6, with a password and no user name. It takes SUBPATH.

install_app() { need_debian jupyter-notebook; }

set_up() {
	mkdir notes
	echo hello >notes/private-note.txt
}

serve() {
	export JUPYTER_CONFIG_DIR=$DIR JUPYTER_DATA_DIR=$DIR/data JUPYTER_RUNTIME_DIR=$DIR/run
	cat >jupyter_notebook_config.py <<-PYTHON
		from notebook.auth import passwd
		app = c.NotebookApp
		app.ip, app.port, app.port_retries = "$ADDRESS", $PORT, 0
		app.base_url, app.notebook_dir = "$SUBPATH/", "$DIR/notes"
		app.password, app.token = passwd("$PASSWORD", "sha256"), ""
		app.open_browser, app.allow_root, app.terminals_enabled = False, True, False
	PYTHON
	exec /usr/bin/python3 -m notebook
}

revoke() { rm -f {data,run}/notebook_cookie_secret; }
writes() { find notes -name 'untitled*' | wc -l; }
