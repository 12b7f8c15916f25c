"""Runs further real agents against the scripted model, as `launch` does. Each leaves its log in its default place."""

import json

from programs.launch import KEY, PROMPT, add_settings, run


def qwen_code(model, home, *options):
    settings = {
        "security": {"auth": {"selectedType": "openai"}},
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
    }
    add_settings(home / ".qwen" / "settings.json", settings)
    env = {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "scripted"}
    env |= {"QWEN_CODE_MODELS_DEV": "off", "QWEN_CODE_MODELS_DEV_REFRESH": "off"}
    return run(["qwen", "--approval-mode=yolo", *options, "-p", PROMPT], home, env)


OPENCODE_OFFLINE = {
    f"OPENCODE_DISABLE_{part}": "1" for part in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
} | {"OPENCODE_PURE": "1", "npm_config_offline": "true"}


def opencode(model, home, *options):
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{model.url}/v1", "apiKey": KEY}}
    settings = {
        "provider": {"scripted": provider | {"models": {"scripted": {}}}},
        "model": "scripted/scripted",
        "permission": {"bash": "allow"},
        "share": "disabled",
        "snapshot": False,
    }
    env = OPENCODE_OFFLINE | {"OPENCODE_CONFIG_CONTENT": json.dumps(settings)}
    return run(["opencode", "run", "--title=Notes", *options, PROMPT], home, env)


def opencode_export(model, home):
    """Prints the session."""
    opencode(model, home)
    [session] = json.loads(run(["opencode", "session", "list", "--format=json"], home, OPENCODE_OFFLINE).stdout)
    return run(["opencode", "export", session["id"]], home, OPENCODE_OFFLINE)


def copilot_cli(model, home, *options):
    env = {"COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1", "COPILOT_MODEL": "scripted"}
    env |= {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
    return run(["copilot", "--allow-all-tools", *options, "-p", PROMPT], home, env)


def cline(model, home, *options):
    env = {"CLINE_TELEMETRY_DISABLED": "1", "CLINE_NO_AUTO_UPDATE": "1", "CLINE_SESSION_BACKEND_MODE": "local"}
    add_settings(home / ".cline/data/settings/global-settings.json", {"telemetryOptOut": True})
    provider = ["--provider=openai-compatible", f"--apikey={KEY}", "--modelid=scripted", f"--baseurl={model.url}/v1"]
    run(["cline", "auth", *provider], home, env)
    return run(["cline", "--act", "--auto-approve=true", *options, PROMPT], home, env)


def cline_extension(model, home, name="gpt-5.1"):
    """Version 2 of the CLI runs the editor extension's own code. The model's name decides whether calls are XML."""
    env = {"CLINE_TELEMETRY_DISABLED": "1", "CLINE_NO_AUTO_UPDATE": "1"}
    settings = {"telemetrySetting": "disabled", "enableCheckpointsSetting": False}
    add_settings(home / ".cline/data/globalState.json", settings)
    run(["cline", "auth", "-p", "openai", "-k", KEY, "-m", name, "-b", f"{model.url}/v1"], home, env)
    return run(["cline", "--yolo", PROMPT], home, env)


def kimi_code(model, home, *options):
    env = {
        "KIMI_MODEL_NAME": "scripted",
        "KIMI_MODEL_PROVIDER_TYPE": "openai",
        "KIMI_MODEL_BASE_URL": f"{model.url}/v1",
        "KIMI_MODEL_API_KEY": KEY,
        "KIMI_DISABLE_TELEMETRY": "1",
        "KIMI_CODE_NO_AUTO_UPDATE": "1",
        "KIMI_CODE_MODEL_CATALOG_REFRESH_ON_START": "0",
    }
    return run(["kimi", *options, "-p", PROMPT], home, env)


def kimi_cli(model, home, *options):
    settings = {
        "default_model": "scripted",
        "telemetry": False,
        "providers": {"scripted": {"type": "openai_legacy", "base_url": f"{model.url}/v1", "api_key": KEY}},
        "models": {"scripted": {"provider": "scripted", "model": "scripted", "max_context_size": 400_000}},
    }
    env = {"KIMI_CLI_NO_AUTO_UPDATE": "1", "KIMI_DISABLE_TELEMETRY": "1"}
    return run(["kimi-cli", "--config", json.dumps(settings), "--print", *options, "-p", PROMPT], home, env)


def hermes(model, home, *options):
    provider = {"provider": "custom", "base_url": f"{model.url}/v1", "api_key": KEY}
    settings = {
        "model": provider | {"default": "scripted", "context_length": 400_000},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "model_catalog": {"enabled": False},
    }
    add_settings(home / ".hermes" / "config.yaml", settings)
    # It has no switch for its update check, but skips it where this folder is a checkout without a remote.
    run(["git", "init", "--quiet", home / ".hermes" / "hermes-agent"], home)
    add_settings(home / ".hermes" / "models_dev_cache.json", {"scripted": {}})
    return run(["hermes", "chat", "--quiet", "--yolo", "--toolsets=terminal", *options, "-q", PROMPT], home)


def hermes_export(model, home):
    hermes(model, home)
    return run(["hermes", "sessions", "export", home / "export.jsonl"], home)
