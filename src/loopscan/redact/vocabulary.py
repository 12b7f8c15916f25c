"""Words that explain a failure and tell nothing of whose it is. All are in lower case."""

_GRAMMAR = """
a about above after again against all already also an and another any are as at be because been before being below
between both but by can cannot could d did didn do does doesn don done down during each either else every few first for
from had has have here how i if in instead into is isn it its just last later least less ll m many may more most much
must my need needs neither never new next no none nor not nothing now of off old on once one only or other our out over
per please re s same see shall should since so some still such t than that the their them then there these they this
those through to too try two under unless until up us use used using ve very via was wasn we were what when where
whether which while who why will with within without won would yes yet you your
"""
_FAILURES = """
abort aborted absent accepted allowed ambiguous assert assertion bad blank blocked broken bug busy canceled cancelled
changed closed complete completed configured conflict correct corrupt corrupted crash crashed critical deadline deadlock
debug declined defined denied deprecated detected disabled disconnected dumped duplicate empty enabled error errors
exceed exceeded exceeds exception exhausted exist exists exit exited expect expected expire expired expires fail failed
failing fails failure failures false fatal fault finished forbidden found full given got hidden identical ignored
illegal incompatible incomplete incorrect info installed insufficient internal interrupted invalid killed large limit
limited limits loaded locked long lost malformed masked match matched matches max maximum min minimum mismatch missing
needed nil null occurred ok omitted optional overflow overloaded panic passed pending permission permitted present
provided quota raise raised reached ready received recent recognized redacted refused rejected require required requires
reset resolve resolved retries retry retrying revoked running saved segmentation short skipped specified stale started
stopped succeeded success successful successfully supported temporarily terminated throttled timed timeout traceback
true truncated unable unauthenticated unauthorized unavailable uncaught unchanged undefined unexpected unhandled unique
unknown unreachable unrecognized unresolved unset unsupported unterminated updated valid verified violation wait waiting
warn warning warnings weak wrong
"""
_THINGS = """
access action address api arg args argument arguments array attempt attribute auth authentication authorization
available bearer binary body bool boolean branch buffer build byte bytes cache call callable called calls certificate
char character characters check class client code column command commit compile config configuration connect connection
contain contains content context core count create created credentials data database default delete dependency device
dict dir directory disk edit encoding end entry environment execute field fields file files flag float folder format
function gateway header host http https id import indent index input int integer item job json key keyword length line
lines list load lock log login memory merge message method mode model module name network number object offset open
operation option options output package page parameter parameters parse password patch path pattern poll port process
prompt property query range rate read reference remote replace repository request requests resource response result
results return returned run schema script search seconds secret send sent server service session shell signal size
socket space ssl stack start state status stderr stdin stdout str string symbol syntax system table target task test
tests text time tls token tokens tool tools type update url usage user username validation value variable version write
add broadcast click describe history inspect kind log move navigate notify plan press publish reply restart save
screenshot scroll select snapshot spawn upload view
ago chunk duration elapsed iteration latency ms msg note pid req span took toolu trace uptime wall
"""
_SHELLS = """
apt awk bash bin brew cargo cat cd checkout chmod chown clone cmake cp css csv curl cut def dev df diff docker du echo
env etc exec export fetch fi find gcc get gh git go grep head html install java jq js kill kubectl lib ln localhost ls
main make md mkdir mv node npm npx pip pnpm post print printf ps pull push put pwd py pytest python python3 rebase rg rm
rs rsync scp sed set sh show sleep sort source sql src ssh sudo systemctl tail tar tee tmp toml touch tr ts txt uniq
unzip usr utf uv var wc wget xargs xml yaml yarn yml zip zsh
"""
_CODES = """
eacces eaddrinuse eagain ebusy econnrefused econnreset eexist einval eisdir enoent enomem enospc enotdir enotfound eof
eperm epipe errno etimedout oom sigabrt sigint sigkill sigsegv sigterm
"""

COMMON_WORDS = frozenset(f"{_GRAMMAR}{_FAILURES}{_THINGS}{_SHELLS}{_CODES}".split())
NO_VALUES = frozenset(f"{_FAILURES} none no yes not str string".split()) - {"debug", "correct"}
"""What is said of a secret, in the place where the secret itself could stand."""
