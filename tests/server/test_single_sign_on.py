"""Against a small OpenID Connect provider that is written here."""

import base64
import hashlib
import time
from urllib.parse import urlencode

import flask
import pytest
from flask import request
from joserfc import jwt
from joserfc.jwk import RSAKey
from visitors import Visitor, add_user, dashboard, listening

from marrowmap.core.store import accounts
from marrowmap.core.store.accounts import Method, Role

KEY, OTHER_KEY = (RSAKey.generate_key(2048, {"kid": "one"}) for _ in range(2))
CLIENT = {"oidc_client_id": "marrowmap", "oidc_client_secret": "client-secret"}


@pytest.fixture
def provider():
    """It signs everyone in at once, with its `claims` and `key`."""
    app, asked = flask.Flask("provider"), {}
    app.claims, app.key = {}, KEY

    @app.get("/.well-known/openid-configuration")
    def configuration():
        return {
            "issuer": app.issuer,
            "authorization_endpoint": f"{app.issuer}/authorize",
            "token_endpoint": f"{app.issuer}/token",
            "jwks_uri": f"{app.issuer}/keys",
            "id_token_signing_alg_values_supported": ["RS256"],
        }

    @app.get("/keys")
    def keys():
        return {"keys": [KEY.as_dict(private=False)]}

    @app.get("/authorize")
    def authorize():
        asked.update(request.args)
        answer = urlencode({"code": "code", "state": asked["state"]})
        return flask.redirect(f"{asked['redirect_uri']}?{answer}")

    @app.post("/token")
    def token():
        proof = hashlib.sha256(request.form["code_verifier"].encode()).digest()
        assert base64.urlsafe_b64encode(proof).decode().rstrip("=") == asked["code_challenge"]
        assert request.authorization.password == CLIENT["oidc_client_secret"]
        now = int(time.time())
        claims = {"iss": app.issuer, "aud": "marrowmap", "nonce": asked["nonce"], "iat": now}
        claims |= {"exp": now + 60, "sub": "1001", "preferred_username": "signer1"} | app.claims
        signed = jwt.encode({"alg": "RS256", "kid": "one"}, claims, app.key)
        return {"access_token": "unused", "token_type": "Bearer", "id_token": signed}

    with listening(app) as app.issuer:
        yield app


@pytest.fixture
def site(store, provider):
    with store.session() as db:
        accounts.create_user(db, "Signer1", None, Role.SIGNER, Method.SINGLE_SIGN_ON)
    with dashboard(store, oidc_issuer=provider.issuer, **CLIENT) as site:
        yield site


def gets_in(site):
    visitor = Visitor(site.at)
    assert visitor.get("/sign-in/provider").status_code < 500
    return visitor.signed_in


def test_it_signs_in_and_goes_on_to_the_page(site):
    visitor = Visitor(site.at)
    assert "/sign-in/provider?next=%2Faccount" in visitor.get("/account").text
    assert visitor.get("/sign-in/provider?next=/account").url == f"{site.at}/account"
    assert "Signer1" in visitor.open("/account")


def test_an_account_follows_the_person_and_not_the_name(site, provider):
    assert gets_in(site)
    provider.claims = {"preferred_username": "renamed"}
    assert gets_in(site)
    provider.claims = {"sub": "2002"}
    assert not gets_in(site)


def test_it_opens_no_account_that_was_not_made_for_it(site, provider):
    add_user(site.store, "Admin", Role.ADMIN)
    for name in "Admin", "Stranger", "":
        provider.claims = {"preferred_username": name}
        assert not gets_in(site)
    provider.claims = {}
    with site.store.session() as db:
        accounts.set_disabled(db, accounts.find_user(db, "Signer1"), True)
    assert not gets_in(site)


def test_a_token_that_is_wrong_in_any_way_is_refused(site, provider):
    for claims in {"aud": "another"}, {"iss": "another"}, {"nonce": "another"}, {"exp": 1}:
        provider.claims = claims
        assert not gets_in(site)
    provider.claims, provider.key = {}, OTHER_KEY
    assert not gets_in(site)
    assert Visitor(site.at).get("/sign-in/return?code=code&state=unasked").status_code == 401
    provider.key = KEY
    assert gets_in(site)


def test_passwords_work_while_the_provider_is_down(store, provider):
    add_user(store, "Admin", Role.ADMIN)
    with dashboard(store, oidc_issuer=f"{provider.issuer}/gone", **CLIENT) as site:
        assert "did not succeed" in Visitor(site.at).get("/sign-in/provider").text
        assert Visitor(site.at).sign_in("Admin").ok
