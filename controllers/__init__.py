"""Control laws, estimators and mission state machines."""
