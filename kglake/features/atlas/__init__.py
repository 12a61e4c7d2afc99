"""Apache Atlas, in and out: archives, REST and notifications."""
