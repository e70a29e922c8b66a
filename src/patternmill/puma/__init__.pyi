from .api import JOBS as JOBS
from .api import Report as Report
from .api import generate as generate
from .api import run_job as run_job
from .api import teragen as teragen
from .api import teravalidate as teravalidate
from .suite import SuiteReport as SuiteReport
from .suite import run_suite as run_suite
