"""Reading lines from a Kafka topic."""
