"""How much a name promises a secret, and the one rule that weighs it together with the value."""

from enum import IntEnum
from functools import lru_cache

from loopscan.redact.looks import JUDGED, Look, compiled, look_of, words_in


class Label(IntEnum):
    NONE = 0
    WEAK = 1
    """Most things so named are harmless: `key`, `session`."""
    LIKELY = 2
    """`token`, `auth`, `STRIPE_KEY`."""
    CERTAIN = 3
    """`password`, `api_key`."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Words of other languages count wherever they stand in a name: some scripts have no spaces.
_TRANSLATED = {
    **dict.fromkeys(
        (
            *_set("密码 密碼 口令 密钥 密鑰 秘钥 金鑰 パスワード 暗証番号 비밀번호 암호 пароль contraseña hasło şifre"),
            *_set("passwort kennwort wachtwoord lösenord salasana adgangskode jelszó पासवर्ड รหัสผ่าน סיסמה"),
            *("mot de passe", "mật khẩu", "kata sandi", "كلمة المرور"),
        ),
        Label.CERTAIN,
    ),
    **dict.fromkeys(_set("令牌 トークン 토큰 токен ключ"), Label.LIKELY),
}
_CERTAIN = (
    r"\w*(?:pass(?:word|wd|phrase|code)s?|secrets?|apikey|(?:store|key|require|ssh|db|user|admin|root)(?:pass|pwd))"
    r"|pass|pwd|pw|psk|senha|heslo|masterauth|mnemonic"
)
_LIKELY = (
    r"\w*token|credentials?|creds|auth|authorization|bearer|jwt|cookies?|pat|pin|t?otp"
    r"|(?:access|private|secret|app|auth)key"
)
_WEAK = r"keys?|tokens|sig|signature|salt|hmac|\w{0,3}sess(?:ion)?(?:id)?|sid"
_OF_SECRETS = _set("""
    api access private secret signing encryption master license auth refresh bot bearer client app subscription
    account""")
"""Before `key` or `token`, these leave no doubt."""
_OF_OTHER_THINGS = _set("""
    max min num total page next continuation sync cancel cancellation eos bos pad unk public pub primary foreign sort
    partition cache idempotency has is use no show ask first second third""")
_ABOUT_IT = _set("""
    file path dir url uri endpoint name names type kind length len size count limit usage budget env var field label
    policy error message prompt hint required enabled expiry expires expiration ttl timeout header prefix format method
    mode provider source ref arn stdin id ids index input reset rate status scope scopes at time version""")
_IDENTIFIERS = _set("id ids uuid cursor hash sha digest etag checksum integrity page next continuation nonce")
_SURE_ANYWHERE = r"passw|(?:api|secret|private|access|client)[_.-]?key"
_ENOUGH = 4

HINTS = (
    *_set("pass pwd pw psk secret token key cred auth bearer jwt cookie _pat _pin senha heslo mnemonic"),
    *_set("signature salt hmac sess _sid otp"),
    *(form for word in _TRANSLATED for form in {word, word.capitalize(), word.upper()}),
)
"""Text that holds none of these holds no label."""


@lru_cache(maxsize=4096)
def label_of(name: str) -> Label:
    lowered = name.lower()
    if translated := [label for word, label in _TRANSLATED.items() if word in lowered]:
        return max(translated)
    words = words_in(name)
    if words[-2:] in (["session", "id"], ["secret", "id"], ["key", "id"]):
        return Label.WEAK
    if not words or words[-1] in _ABOUT_IT:
        return Label.NONE
    label = max(_label_of_word(word, before, name) for before, word in zip(["", *words], words, strict=False))
    # `secret_sauce_recipe` is less sure than `DB_SECRET_PROD`, and `auth_backend` than `auth`.
    is_last = name.isupper() or _label_of_word(words[-1], "", name) or compiled(_SURE_ANYWHERE).search(lowered)
    return label if is_last else min(label, Label.WEAK)


def _label_of_word(word: str, before: str, name: str) -> Label:
    if before in _OF_OTHER_THINGS:
        return Label.NONE
    if compiled(_CERTAIN).fullmatch(word) or (word in ("key", "token") and before in _OF_SECRETS):
        return Label.CERTAIN
    is_variable = bool(before) and name.isupper()
    if compiled(_LIKELY).fullmatch(word):
        return Label.CERTAIN if is_variable and word == "token" else Label.LIKELY
    if compiled(_WEAK).fullmatch(word):
        return Label.LIKELY if is_variable and word == "key" else Label.WEAK
    return Label.NONE


@lru_cache(maxsize=4096)
def names_an_id(name: str) -> bool:
    """A value so named is random by nature, and is evidence."""
    return not _IDENTIFIERS.isdisjoint(words_in(name))


def is_secret(label: int, value: str) -> bool:
    """The surer the label, the less it takes: any word after `password`, only a random string after `key`."""
    look = look_of(value[:JUDGED]) if label > Label.NONE else Look.NONE
    return look > Look.NONE and label + look >= _ENOUGH
