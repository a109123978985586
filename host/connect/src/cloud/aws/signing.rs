//! Signature Version 4.

use std::fmt::Display;
use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    self, PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode,
};
use aws_sigv4::sign::v4::SigningParams;
use http::header::{AUTHORIZATION, HOST};
use mortise_model::target::CloudRequest;
use mortise_model::{Failure, FailureKind};
use url::Position;

use super::endpoint::Endpoint;

/// Whatever a plugin's SDK put in these was made from placeholders.
const REPLACED: [&str; 3] = ["authorization", "x-amz-date", "x-amz-security-token"];

pub(super) fn sign(
    mut request: CloudRequest,
    Endpoint { url, region }: &Endpoint,
    service: &str,
    credentials: &Credentials,
    time: SystemTime,
) -> Result<CloudRequest, Failure> {
    let host = &url[Position::BeforeHost..Position::AfterPort];
    let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
    let (base, path) = (url.path().trim_end_matches('/'), request.uri().path());
    let uri = format!(
        "{}://{host}{base}/{}{query}",
        url.scheme(),
        path.strip_prefix('/').unwrap_or(path)
    );
    *request.uri_mut() = uri.parse().map_err(unsignable)?;
    for name in REPLACED {
        request.headers_mut().remove(name);
    }
    request.headers_mut().insert(HOST, host.parse().map_err(unsignable)?);

    let mut settings = SigningSettings::default();
    if service == "s3" {
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        request.headers_mut().remove("x-amz-content-sha256");
    }
    let identity = credentials.clone().into();
    let parameters = SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name(service)
        .time(time)
        .settings(settings)
        .build()
        .map_err(unsignable)?;
    let headers =
        request.headers().iter().map(|(name, value)| Ok((name.as_str(), value.to_str()?)));
    let headers =
        headers.collect::<Result<Vec<_>, http::header::ToStrError>>().map_err(unsignable)?;
    let body = SignableBody::Bytes(request.body());
    let signable = SignableRequest::new(request.method().as_str(), &uri, headers.into_iter(), body)
        .map_err(unsignable)?;
    let signed = http_request::sign(signable, &parameters.into()).map_err(unsignable)?;
    signed.into_parts().0.apply_to_request_http1x(&mut request);
    if let Some(authorization) = request.headers_mut().get_mut(AUTHORIZATION) {
        authorization.set_sensitive(true);
    }
    Ok(request)
}

fn unsignable(error: impl Display) -> Failure {
    Failure::new(FailureKind::Invalid, format!("the request to AWS cannot be signed: {error}"))
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    /// Signs with the key, region and time of AWS's published examples.
    fn authorization(service: &str, endpoint: &str, request: http::request::Builder) -> String {
        let secret = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY";
        let credentials = Credentials::new("AKIDEXAMPLE", secret, None, None, "example");
        let endpoint = Endpoint { url: endpoint.parse().unwrap(), region: "us-east-1".into() };
        let time = UNIX_EPOCH + Duration::from_secs(1_440_938_160);
        let request = request.body(bytes::Bytes::new()).unwrap();
        let signed = sign(request, &endpoint, service, &credentials, time).unwrap();
        signed.headers()[AUTHORIZATION].to_str().unwrap().to_owned()
    }

    #[test]
    fn the_signature_is_that_of_the_documented_list_users_example() {
        let request =
            http::Request::get("https://iam.aws.invalid/?Action=ListUsers&Version=2010-05-08")
                .header("content-type", "application/x-www-form-urlencoded; charset=utf-8");
        assert_eq!(
            authorization("iam", "https://iam.amazonaws.com", request),
            "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20150830/us-east-1/iam/aws4_request, \
             SignedHeaders=content-type;host;x-amz-date, \
             Signature=5d672d79c15b13162d9279b0855cfba6789a8edb4c82c400e06b5924a6f2b5d7"
        );
    }

    #[test]
    fn a_plugins_placeholder_headers_leave_the_test_suites_signature_as_it_is() {
        let request = http::Request::get("https://service.aws.invalid/")
            .header("host", "service.aws.invalid")
            .header("authorization", "placeholder")
            .header("x-amz-date", "19700101T000000Z")
            .header("x-amz-security-token", "placeholder");
        let signed = authorization("service", "https://example.amazonaws.com", request);
        let get_vanilla = "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31";
        assert!(signed.ends_with(get_vanilla), "{signed}");
    }
}
