apiVersion: v2
name: hive
description: The backend of a company run by AI agents
type: application
version: 0.2.0
appVersion: 0.2.0
# The first release in which a preStop hook can sleep without a shell.
kubeVersion: ">=1.30.0-0"
