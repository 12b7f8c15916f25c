"""Ways to write a secret, where § stands for it, and evidence that only looks like one."""

PASSWORD = "c0rn-Flake!7"
KEY = "Zq7xW4pLk9Rt2vB8nM3c"
"""Too short to be masked for its look alone."""
HEX = "5d41402abc4b2a76b9719d911017c592"
WORD = "marzipan"


def _lines(text):
    return [line.replace("⏎", "\n") for line in text.strip().splitlines()]


# Masked even where the secret is a plain word.
ANY_PASSWORD = _lines(r"""
export MYSQL_ROOT_PASSWORD=§
docker run -e POSTGRES_PASSWORD=§ postgres
SMTP_PASS=§
REDIS_PASSWORD_STAGING='§'
$env:DB_PASSWORD = "§"
spring.datasource.password=§
password = §
  password: §⏎  host: db
{"user":"a","passwd":"§"}
"{\"db\":{\"password\":\"§\"}}"
:password => '§',
dbPassword := "§"
const adminPassword: string = `§`;
Server=db;User Id=sa;Password=§;Encrypt=true
jdbc:mysql://db/shop?user=a&password=§&ssl=1
<password>§</password>
<property name="hibernate.password" value="§"/>
deploy --password § --verbose
java -Djavax.net.ssl.keyStorePassword=§ -jar a.jar
amqps://guest:§@mq.example.com:5671/
curl --user admin:§ https://h
sshpass -p § ssh box
mysqldump -u root -p§ shop
docker login -u me -p § registry
redis-cli -h cache -a § ping
sqlcmd -S db -U sa -P '§'
ldapsearch -D cn=admin -w §
echo '§' | sudo -S ls
echo "bob:§" | chpasswd
openssl rsa -passin pass:§
unzip -P § a.zip
smbclient //h/s -U bob%§
htpasswd -b .htpasswd bob §
machine h login bob password §
ALTER USER a IDENTIFIED BY '§';
CREATE ROLE a WITH LOGIN PASSWORD '§';
requests.get(url, auth=('me', '§'))
HTTPBasicAuth("me", "§")
['mytool', '--password', '§']
[{"value": "§", "name": "DB_PASSWORD"}]
client_secret: "§"
wpa_passphrase=§
subprocess.run(["mysql", "-uroot", "-p§"])
{&quot;password&quot;:&quot;§&quot;}
data=%7B%22password%22%3A%22§%22%7D
<Password><![CDATA[§]]></Password>
process.env.DB_PASSWORD || '§'
password: &shared §
sqlplus scott/§@orcl
app:§@tcp(db:3306)/shop
ssh-keygen -N '§' -f id
curl -d '{"env": [{"ParameterKey": "DbPassword", "ParameterValue": "§"}]}'
my password is §
Passwort: §
mot de passe : §
Пароль: §
数据库密码：§，请登录
""")  # noqa: RUF001
PASSWORDS = _lines(r"""
log in with password § and go
The password for the admin account is §.
**Password:** `§`
| Password | § |
set DB_PASSWORD § now
password:⏎  §
password: >-⏎    §
conn.setPassword("§");
System.setProperty("db.password", "§");
await page.fill('#password', '§')
#define WIFI_PASSWORD "§"
variable "db_password" {⏎  default = "§"⏎}
<key>Password</key>⏎<string>§</string>
masterauth §
nmcli dev wifi connect home password §
az login -u me -p §
net user bob § /add
New-Object NetworkCredential("bob", "§")
smtp.login("bob", "§")
senha=§
use "§" as the password
password -> §
Secret Key: §
login: admin / §
wachtwoord: §
hasło: §
mật khẩu: §
密碼為§請保密
パスワードは§です
비밀번호는 § 입니다
\u001b[1mpassword\u001b[0m: §
""")
KEYS = _lines(r"""
curl -H 'Authorization: Bearer §'
Proxy-Authorization: Basic §
Authorization: Token token="§"
Authorization: Digest username="a", response="§"
headers={"Authorization": f"Bearer §"}
PRIVATE-TOKEN: §
Ocp-Apim-Subscription-Key: §
x-goog-api-key: §
x-auth: §
Cookie: theme=dark; sid=§
Set-Cookie: id=§; HttpOnly
curl -b 'a=§' h
https://x.example/v1?key=§&a=1
https://x.example/a?X-Amz-Signature=§
https://x.example/cb?code=§&state=1
https://x.example/weather?appid=§
https://x.example/#access_token=§
next=%2Fa%3Fapi_key%3D§%26b%3D1
https://oauth2:§@git.example.com/a.git
https://hooks.slack.com/services/T1/B2/§
https://discord.com/api/webhooks/1/§
https://open.feishu.cn/open-apis/bot/v2/hook/§
export STRIPE_KEY=§
GH_PAT=§
"openaiKey": "§"
api_key: str = "§"
API Key: §
Your API key is §
Incorrect API key provided: §
**Token**: `§`
openclaw config set gateway.auth.token §
vault login §
kubectl create secret generic a --from-literal=token=§
- name: API_TOKEN⏎  value: §
new Client({ accessToken: '§' })
tls.key: §
令牌：§
токен §
""")  # noqa: RUF001
PREFIXED = _lines(r"""
sk-ant-api03-§
use sk-proj-§ here
这是sk-§谢谢
ghp_§
github_pat_§
glpat-§
xoxb-1-§
AIza§
GOCSPX-§
whsec_§
gsk_§
BSA§abcd
apify_api_§
newvendor_live_§9fKe2LmQ8w
here you go: §9fKe2LmQ8wXz
123456789:AA§abcdefghijkl
eyJhbGciOiJIUzI1NiJ9.§.sig
Mxxxxxxxxxxxxxxxxxxxxxxx.Gabcde.§abcdefgh
-----BEGIN OPENSSH PRIVATE KEY-----⏎§⏎-----END OPENSSH PRIVATE KEY-----
-----BEGIN PGP PRIVATE KEY BLOCK-----⏎⏎§
§@example.com
/home/§/app
C:\Users\§\app
""")
STRUCTURES = [
    {"argv": ["mysql", "-u", "root", "-p§"]},
    {"command": ["sshpass", "-p", "§", "ssh", "box"]},
    {"command": "curl", "args": ["-u", "bob:§"]},
    {"args": ["--db-password", "§"]},
    {"command": ["bash", "-lc", "PGPASSWORD=§ psql"]},
    {"env": [{"value": "§", "name": "DB_PASSWORD"}]},
    {"env": [["DB_PASSWORD", "§"]]},
    {"Parameters": [{"ParameterKey": "DbPassword", "ParameterValue": "§"}]},
    {"fields": [{"element": "Password input", "ref": "e4", "text": "§"}]},
    {"credentials": {"user": "bob", "pass": "§"}},
    {"secrets": {"prod": "§"}},
    {"headers": {"Cookie": "sid=§"}},
    {"headers": {"Authorization": "Bearer §"}},
    {"body": '{"env": [{"value": "§", "key": "API_SECRET"}]}'},
    {"密码": "§"},
]
INNOCENT = _lines(r"""
Unexpected token: '}'
SyntaxError: Unexpected token '<', "<!DOCTYPE "... is not valid JSON
{"error":"invalid_token","error_description":"The access token expired"}
{"password":["This field is required."]}
{"token": null, "api_key": "", "secret": false}
{"password": {"type": "string", "description": "Login password"}}
{"required": ["password", "username"]}
Password is required (8 characters)
the password was wrong! See the password reset-link
password: incorrect
FATAL: password authentication failed for user "app"
Access denied for user 'root'@'localhost' (using password: YES)
sudo: a password is required
Missing API key: set OPENAI_API_KEY
api_key: missing
Authorization: Bearer $TOKEN
Authorization: Bearer <token>
Basic authentication is not supported
error: option --password requires an argument
usage: tool [--password PASSWORD] [--token TOKEN]
docker login --password-stdin
export API_KEY=${API_KEY:-}
token: ${{ secrets.GITHUB_TOKEN }}
API_KEY=your-api-key-here
api_key = os.environ["API_KEY"]
const token = process.env.TOKEN;
connect(user=user, password=password)
self.password = password
def login(user: str, password: str) -> None:
password = input("Password: ").strip()
if password == other:
token = tokens[0]
sorted(rows, key=lambda row: row[1])
eos_token="</s>"
input_tokens: 123456, max_tokens=4096
password_file: /run/secrets/db
PASSWORD_MIN_LENGTH=12
token_url=https://example.com/oauth2/token
"nextPageToken": "CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA"
{"key": "OPS-311", "sessionKey": "agent:main:main"}
"sessionId": "3f2b8c1e-7a54-4d09-9e6b-2c41d8a07f35"
--- PASS: TestParse2Args (0.00s)
pass=12 fail=0
Second pass: `greeting='hi'`
fields = ('password1', 'password2')
connect(s3_secret_key=self.s3_secret_key)
first pass: 120ms
auth: oauth2
/etc/passwd:root
WWW-Authenticate: Bearer realm="api"
syntax error near unexpected token `fi'
KeyError: 'password'
PWD=/srv/app2
author: Jane2000
toolu_01A09q90qw90lq917835lq9XyZabCD
https://docs.example.com/d/1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms/edit
"integrity": "sha512-z4PhNX7vuL3xVChQ1m2AB9Yg5AULVxXcg1SpIdNs6c5H0NE8XYXysPDGNKHfuwvY7kxvUdBeoGlODJ6SfaPg=="
AbstractSingletonProxyFactoryBean2Test
pip install scikit-learn sk-learn-extra-utilities
npm i react@18.2.0 @types/node
+@pytest.mark.parametrize("a", [1])
docker run -u 1000:1000 -p 8080:80 app
mysql -u root -p shop
ssh -p 2222 box && mkdir -p a/b
http://localhost:8080/users/a@b
grep token src/tokenizer_v2_config.json
密码错误，请重试
""")  # noqa: RUF001
