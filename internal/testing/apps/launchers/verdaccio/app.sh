# shellcheck shell=bash
# Verdaccio, the npm registry, with one private package and no upstream.

install_app() { from_npm verdaccio@6 bcryptjs@3; }

set_up() {
	echo "ada:$(node -p "require('$INSTALL/node_modules/bcryptjs').hashSync(process.env.PASSWORD, 8)")" >htpasswd
	mkdir -p storage/ada-private-package
	cat >storage/ada-private-package/package.json <<-'JSON'
		{"name": "ada-private-package", "dist-tags": {"latest": "1.0.0"}, "time": {},
		 "versions": {"1.0.0": {"name": "ada-private-package", "version": "1.0.0",
		                        "dist": {"tarball": "http://localhost/a.tgz"}}}}
	JSON
	cat >config.yaml <<-'YAML'
		storage: ./storage
		auth: {htpasswd: {file: ./htpasswd, max_users: -1}}
		packages: {"**": {access: $authenticated, publish: $authenticated}}
		web: {gravatar: false}
	YAML
}

# Each start has a new secret, which ends the sessions.
serve() {
	echo "{\"list\": [\"ada-private-package\"], \"secret\": \"$(random_hex)\"}" >storage/.verdaccio-db.json
	exec verdaccio --config "$DIR/config.yaml" --listen "$ADDRESS:$PORT"
}
