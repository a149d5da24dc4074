# shellcheck shell=bash
# JupyterHub behind its own proxy. It starts no notebook server.

install_app() { from_conda_forge jupyterhub-base=5 configurable-http-proxy sqlite; }

serve() {
	export CONFIGPROXY_AUTH_TOKEN=proxy-token
	configurable-http-proxy --ip "$ADDRESS" --port "$PORT" --api-ip 127.0.0.3 --api-port "$PORT" \
		--default-target "http://127.0.0.4:$PORT" &
	cat >jupyterhub_config.py <<-PYTHON
		c.JupyterHub.bind_url = "http://$ADDRESS:$PORT"
		c.JupyterHub.hub_bind_url = "http://127.0.0.4:$PORT"
		c.JupyterHub.default_url = "/hub/home"
		c.ConfigurableHTTPProxy.should_start = False
		c.ConfigurableHTTPProxy.api_url = "http://127.0.0.3:$PORT"
		c.JupyterHub.authenticator_class = "shared-password"
		c.SharedPasswordAuthenticator.user_password = "$PASSWORD"
		c.Authenticator.allowed_users = {"ada"}
	PYTHON
	exec jupyterhub
}

revoke() { rm jupyterhub_cookie_secret; }
writes() { sqlite jupyterhub.sqlite "select count(*) from api_tokens where note = 'note'"; }
