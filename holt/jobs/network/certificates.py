"""A throwaway certificate authority, which only one run of `setup` is told to trust."""

import datetime
import ipaddress
import secrets
import ssl
import tempfile

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

_PEM = serialization.Encoding.PEM
_VALID_FOR = datetime.timedelta(days=1)  # on both sides of now: a pod's clock may differ
_SIGNING_ONLY = x509.KeyUsage(
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=False,
    encipher_only=False,
    decipher_only=False,
)


class Authority:
    """Its key is never written down. `pem` is the certificate to trust."""

    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name("Holt's proxy for setup")
        own = self._draft(self._name, self._key, is_authority=True)
        own = own.add_extension(_SIGNING_ONLY, critical=True)
        self.pem = own.sign(self._key, hashes.SHA256()).public_bytes(_PEM)

    def context_for(self, host: str) -> ssl.SSLContext:
        """What it takes to answer as this host."""
        try:
            name: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            name = x509.DNSName(host)
        key, password = ec.generate_private_key(ec.SECP256R1()), secrets.token_hex().encode()
        draft = self._draft(_name("A package index"), key, is_authority=False)
        draft = draft.add_extension(x509.SubjectAlternativeName([name]), critical=False)
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        signed = draft.add_extension(usage, critical=False).sign(self._key, hashes.SHA256())
        locked = serialization.BestAvailableEncryption(password)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile(buffering=0) as file:  # `ssl` reads only files
            file.write(key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, locked))
            file.write(signed.public_bytes(_PEM))
            context.load_cert_chain(file.name, password=password)
        return context

    def _draft(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *, is_authority: bool
    ) -> x509.CertificateBuilder:
        now, public = datetime.datetime.now(datetime.UTC), key.public_key()
        signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return (
            x509.CertificateBuilder(self._name, subject, public, x509.random_serial_number())
            .not_valid_before(now - _VALID_FOR)
            .not_valid_after(now + _VALID_FOR)
            .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
            .add_extension(signer, critical=False)
        )


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])
