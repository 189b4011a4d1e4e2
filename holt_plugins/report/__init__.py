"""One workflow as HTML: the file that `holt report` writes, and the parts that `holt ui` shares."""
