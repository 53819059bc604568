"""Every command, service and page on a small project and on one ten times larger; then bad files, and kills."""
