# shellcheck shell=bash
# Airflow's API server with its simple auth manager: a React app with a JWT. A new key ends the sessions.

install_app() { from_conda_forge apache-airflow-core=3.1 python=3.12 'sqlalchemy<2.1'; }

export AIRFLOW_HOME=$DIR AIRFLOW__CORE__LOAD_EXAMPLES=False AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS=lovelace:admin

set_up() {
	echo "{\"lovelace\": \"$PASSWORD\"}" >simple_auth_manager_passwords.json.generated
	airflow db migrate
	airflow variables set note 'Private notes'
	rm airflow.cfg # it names this folder
}

serve() {
	AIRFLOW__API_AUTH__JWT_SECRET=$(random_hex) exec airflow api-server --host "$ADDRESS" --port "$PORT" --workers 1
}
