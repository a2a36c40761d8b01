"""The quadrotor with a slung load: its task, scoring, model and shipped scenarios."""
