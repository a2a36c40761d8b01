"""What a task supplies to be a Gymnasium environment, and the parts that tasks share."""
