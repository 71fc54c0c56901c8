/** A profile's name, or execution options in camelCase or snake_case. */
export class Profile {
  readonly name: string | undefined;
  readonly config: Record<string, unknown>;

  constructor(profile: string | Record<string, unknown>) {
    const { name, profiler, ...config } =
      typeof profile === "string" ? { name: profile, profiler: undefined } : profile;
    this.name = typeof name === "string" ? name : undefined;
    this.config = profiler === undefined ? config : { provider: profiler, ...config };
  }

  static named(name: string): Profile {
    return new Profile(name);
  }

  isNamedOnly(): boolean {
    return this.name !== undefined && Object.keys(this.config).length === 0;
  }

  toLaunchConfig(): { name: string | undefined; config: Record<string, unknown> } {
    return { name: this.name, config: { ...this.config } };
  }
}
