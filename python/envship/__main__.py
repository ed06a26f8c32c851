import os
import sys

from envship._command import executable

os.execv(executable(), [executable(), *sys.argv[1:]])
