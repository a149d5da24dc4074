# shellcheck shell=bash
# oauth2-proxy before a folder of files, behind the provider. TTL=seconds shortens the session.

install_app() { from_conda_forge oauth2-proxy; }

set_up() {
	mkdir www
	echo '<h1>Notes</h1>' >www/index.html
	echo 'ada-private-note' >www/notes.txt
}

# Each start has a new secret, which ends the sessions.
serve() {
	exec oauth2-proxy --provider oidc --oidc-issuer-url "$PROVIDER" --client-id app --client-secret app-secret \
		--redirect-url "$ORIGIN/oauth2/callback" --http-address "$ADDRESS:$PORT" --upstream "file://$DIR/www#/" \
		--email-domain '*' --cookie-secret "$(random_hex)" --cookie-secure=false --cookie-expire "${TTL:-604800}s"
}
