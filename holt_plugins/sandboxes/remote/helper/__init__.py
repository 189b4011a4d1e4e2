"""The program in the helper's container, and the parts of it that the host runs too.

It is sent to whatever Python is there, so it uses only the standard library of Python 3.9.
"""

#: Where both containers find the pipes between them. The job's container cannot change it.
RUN = "/holt/run"
#: A file that the helper touches while it hears from holt, and removes when it ends.
ALIVE = f"{RUN}/alive"
#: Where the helper finds each of the job's volumes, by its number.
VOLUMES = "/holt/volumes"
#: Where the helper finds the volume that outlasts jobs, if there is one.
CACHE = "/holt/cache"
#: The seconds for which the helper goes on without a word from holt.
PATIENCE = 120
