; The Windows installer, for Inno Setup 6. build.py passes Version.
[Setup]
AppName=ThyroView
AppVersion={#Version}
DefaultDirName={autopf}\ThyroView
DisableProgramGroupPage=yes
PrivilegesRequired=lowest
PrivilegesRequiredOverridesAllowed=dialog
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
ChangesAssociations=yes
LicenseFile=..\..\LICENSE
UninstallDisplayIcon={app}\thyroview-viewer.exe

[InstallDelete]
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "..\..\dist\thyroview\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\ThyroView"; Filename: "{app}\thyroview-viewer.exe"

[Registry]
Root: HKA; Subkey: "Software\Classes\.dcm\OpenWithProgids"; ValueType: string; ValueName: "ThyroView.dcm"; ValueData: ""; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\ThyroView.dcm"; ValueType: string; ValueData: "DICOM image"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\ThyroView.dcm\DefaultIcon"; ValueType: string; ValueData: "{app}\thyroview-viewer.exe,0"
Root: HKA; Subkey: "Software\Classes\ThyroView.dcm\shell\open\command"; ValueType: string; ValueData: """{app}\thyroview-viewer.exe"" ""%1"""
