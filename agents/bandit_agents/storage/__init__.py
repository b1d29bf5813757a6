"""Files and folders that outlast a process."""
