# shellcheck shell=bash
# Django's admin site on SQLite. Nothing is served at the origin's root. It takes SUBPATH.

install_app() { need_debian python3-django sqlite3; }
set_up() { /usr/bin/python3 "$HERE/app.py" set_up; }
serve() { exec /usr/bin/python3 "$HERE/app.py" serve; }
revoke() { sqlite db.sqlite3 'delete from django_session'; }
writes() { sqlite db.sqlite3 'select count(*) from django_admin_log'; }
