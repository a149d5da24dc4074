# shellcheck shell=bash
# Redmine on Puma and SQLite, with its default settings.

install_app() {
	preseed 'redmine redmine/instances/default/dbconfig-install boolean false'
	need_debian redmine redmine-sqlite puma sqlite3
}

in_redmine() {
	cd "$SHARED/www" && RAILS_ENV=production "$@"
}

set_up() {
	local instance=$SHARED/www/instances/default
	copy_source /usr/share/redmine
	rm -rf "$SHARED"/www/{instances,Gemfile.lock,config/database.yml}
	mkdir -p "$instance"/{config,files,log,tmp,public/plugin_assets}
	ln -s /dev/null "$instance/log/production.log"
	random_hex >"$instance/config/secret_key.txt"
	cat >"$instance/config/database.yml" <<-'YAML'
		production: {adapter: sqlite3, database: "<%= ENV['DIR'] %>/redmine.db", timeout: 5000}
	YAML
	printf 'gem "%s"\n' puma sqlite3 >"$SHARED/www/Gemfile.local"
	sed -i "s|^Dir\['/usr/share/redmine/.*'\]|[]|" "$SHARED/www/Gemfile"
	(in_redmine bundle install --local --quiet)
	(in_redmine bundle exec rake db:migrate >/dev/null)
	(in_redmine bundle exec ruby -r ./config/environment) <<-'RUBY'
		User.find_by_login("admin").update!(login: "ada", mail: "ada@example.test", password: ENV["PASSWORD"],
		  must_change_passwd: false)
		Project.create!(name: "Notes", identifier: "notes", is_public: false, enabled_module_names: ["news"])
	RUBY
}

serve() { in_redmine bundle exec puma --bind "tcp://$ADDRESS:$PORT"; }
revoke() { sqlite redmine.db 'delete from tokens'; }
writes() { sqlite redmine.db 'select count(*) from news'; }
